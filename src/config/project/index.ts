// Every query starts through here, so the code that reads files is loaded only when there is something to read.
import type { Settings } from '../../api/index.js'
import type { Extensions, Instructions } from '../../ports/project.js'
import { lazy } from '../../util/lazy.js'
import type { ConfigPaths } from '../paths.js'
import type { GivenExtensions } from './extensions.js'

const loadReaders = lazy(() => import('../file-readers.js'))

/** `isHidden` says whether a deny rule covers reading a path, so that a project cannot import it either. */
export function loadInstructions(
  paths: ConfigPaths,
  settings: Settings,
  isHidden?: (path: string) => boolean,
): Instructions {
  if (readsNoFolder(paths) && !settings.claudeMd) return { load: async () => [], forFile: async () => [] }
  let instructions: Promise<Instructions> | undefined
  function opened(): Promise<Instructions> {
    instructions ??= loadReaders().then((module) => module.createInstructions(paths, settings, isHidden))
    return instructions
  }
  return { load: async () => (await opened()).load(), forFile: async (path) => (await opened()).forFile(path) }
}

export async function loadExtensions(paths: ConfigPaths, given: GivenExtensions): Promise<Extensions> {
  if (readsNoFolder(paths) && !given.plugins?.length && !given.settings.effective.enabledPlugins)
    return createEmptyExtensions()
  return (await loadReaders()).readExtensions(paths, given)
}

export function createEmptyExtensions(): Extensions {
  return {
    agents: {},
    skills: [],
    mcpServers: {},
    outputStyles: [],
    programFolders: [],
    plugins: [],
    pluginErrors: [],
    hooks: [],
  }
}

function readsNoFolder({ sources, policyFolders }: ConfigPaths): boolean {
  return sources.length === 0 && policyFolders.length === 0
}
