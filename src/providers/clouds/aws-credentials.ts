// The order of the AWS default chain, but read from the query's environment: the chain itself reads the process's.
import { join } from 'node:path'
import { homeOf } from '../../util/folders.js'
import { type Environment, isOn } from '../../util/objects.js'
import type { Service } from '../failures.js'
import { textIn } from '../variables.js'
import type { SignIn } from './sign-in.js'

export interface AwsCredentials {
  accessKeyId: string
  secretAccessKey: string
  sessionToken?: string
  expiration?: Date
}

export type CredentialLibrary = typeof import('@aws-sdk/credential-providers')

export function awsSignIn(
  env: Environment,
  region: string,
  service: Service,
  load: () => Promise<CredentialLibrary>,
): SignIn<AwsCredentials> {
  return {
    service,
    identity: [service.title, homeOf(env), Object.entries(env).filter(([name]) => name.startsWith('AWS_'))],
    async obtain() {
      const credentials = keysIn(env) ?? (await lookUp(await load(), env, region))
      return { credentials, expiresAt: credentials.expiration?.getTime() }
    },
  }
}

function keysIn(env: Environment): AwsCredentials | undefined {
  const [accessKeyId, secretAccessKey] = [textIn(env.AWS_ACCESS_KEY_ID), textIn(env.AWS_SECRET_ACCESS_KEY)]
  if (accessKeyId && secretAccessKey)
    return { accessKeyId, secretAccessKey, sessionToken: textIn(env.AWS_SESSION_TOKEN) }
  if (accessKeyId || secretAccessKey) throw new Error('only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set')
  return undefined
}

async function lookUp(aws: CredentialLibrary, env: Environment, region: string): Promise<AwsCredentials> {
  const clientConfig = { region, endpoint: textIn(env.AWS_ENDPOINT_URL_STS) ?? textIn(env.AWS_ENDPOINT_URL) }
  const profile = textIn(env.AWS_PROFILE)
  try {
    return await aws.fromIni({
      profile: profile ?? 'default',
      filepath: env.AWS_SHARED_CREDENTIALS_FILE || join(homeOf(env), '.aws', 'credentials'),
      configFilepath: env.AWS_CONFIG_FILE || join(homeOf(env), '.aws', 'config'),
      ignoreCache: true,
      clientConfig,
    })()
  } catch (error) {
    // A profile that was asked for by name is never replaced by the machine's role.
    if (profile || !(error as { tryNextLink?: boolean }).tryNextLink) throw error
  }
  if (env.AWS_WEB_IDENTITY_TOKEN_FILE) {
    return aws.fromTokenFile({
      webIdentityTokenFile: env.AWS_WEB_IDENTITY_TOKEN_FILE,
      roleArn: env.AWS_ROLE_ARN ?? '',
      roleSessionName: env.AWS_ROLE_SESSION_NAME || 'agent-kernel',
      clientConfig,
    })()
  }
  if (env.AWS_CONTAINER_CREDENTIALS_RELATIVE_URI || env.AWS_CONTAINER_CREDENTIALS_FULL_URI) {
    return aws.fromHttp({
      awsContainerCredentialsRelativeUri: env.AWS_CONTAINER_CREDENTIALS_RELATIVE_URI ?? '',
      awsContainerCredentialsFullUri: env.AWS_CONTAINER_CREDENTIALS_FULL_URI ?? '',
      awsContainerAuthorizationToken: env.AWS_CONTAINER_AUTHORIZATION_TOKEN ?? '',
      awsContainerAuthorizationTokenFile: env.AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE ?? '',
    })()
  }
  if (isOn(env.AWS_EC2_METADATA_DISABLED)) throw new Error('no credentials were found')
  return aws.fromInstanceMetadata()()
}
