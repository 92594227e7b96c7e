import type { Options, ProjectTrust } from '../api/index.js'
import { loadStandaloneConfig } from './resolve-config.js'

/** Says whether the project in `cwd` is trusted, and what its files would run or allow. Nothing of it runs. */
export async function getProjectTrust(options: Options = {}): Promise<ProjectTrust> {
  const { readProjectTrust } = await import('../config/project/grants.js')
  // Faults in the files are left for the query to report.
  return readProjectTrust(await loadStandaloneConfig({ ...options, trustProject: true, stderr: () => {} }))
}

/** Sets or clears the user's trust mark for the project in `cwd`. */
export async function setProjectTrust(isTrusted: boolean, options: Options = {}): Promise<void> {
  const { saveTrustMark } = await import('../config/user-state.js')
  const { paths } = await loadStandaloneConfig({ ...options, settingSources: [], stderr: () => {} })
  await saveTrustMark(paths, isTrusted === true)
}
