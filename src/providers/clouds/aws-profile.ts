import { join } from 'node:path'
import { parseKnownFiles } from '@smithy/core/config'
import type { Variables } from '../../config/index.js'
import { findHome } from '../../config/variables/folders.js'

export interface ProfileLocation {
  readonly profile: string
  readonly filepath: string
  readonly configFilepath: string
  readonly ignoreCache: true
}

export interface AwsProfile {
  readonly region: string | undefined
  /** It signs in through IAM Identity Center, itself or by way of a `source_profile`. */
  readonly usesSso: boolean
}

/** The query's profile, in the terms of the AWS libraries, which would otherwise look for the process's. */
export function locateProfile(variables: Variables): ProfileLocation {
  return {
    profile: variables.AWS_PROFILE ?? 'default',
    filepath: variables.AWS_SHARED_CREDENTIALS_FILE || join(findHome(variables), '.aws', 'credentials'),
    configFilepath: variables.AWS_CONFIG_FILE || join(findHome(variables), '.aws', 'config'),
    ignoreCache: true,
  }
}

export async function readProfile(variables: Variables): Promise<AwsProfile> {
  const location = locateProfile(variables)
  const profiles = await parseKnownFiles(location)
  const chain = new Set([profiles[location.profile]])
  for (const profile of chain) if (profile?.source_profile) chain.add(profiles[profile.source_profile])
  return {
    region: profiles[location.profile]?.region,
    usesSso: [...chain].some((profile) => profile?.sso_session || profile?.sso_start_url),
  }
}
