// The order of the AWS default chain, but read from the query's environment: the chain itself reads the process's.

import type { Variables } from '../../config/index.js'
import { findHome } from '../../config/variables/folders.js'
import type { Service } from '../failures.js'
import { locateProfile, readProfile } from './aws-profile.js'
import type { CredentialSource } from './credentials.js'

export interface AwsCredentials {
  accessKeyId: string
  secretAccessKey: string
  sessionToken?: string
  expiration?: Date
}

export type CredentialLibrary = typeof import('@aws-sdk/credential-providers')

export function awsCredentialSource(
  variables: Variables,
  region: string,
  service: Service,
  load: () => Promise<CredentialLibrary>,
): CredentialSource<AwsCredentials> {
  return {
    service,
    identity: [
      service.title,
      findHome(variables),
      Object.entries(variables).filter(([name]) => name.startsWith('AWS_')),
    ],
    async obtain() {
      const credentials = readStaticKeys(variables) ?? (await lookUp(await load(), variables, region))
      return { credentials, expiresAt: credentials.expiration?.getTime() }
    },
  }
}

function readStaticKeys(variables: Variables): AwsCredentials | undefined {
  const [accessKeyId, secretAccessKey] = [variables.AWS_ACCESS_KEY_ID, variables.AWS_SECRET_ACCESS_KEY]
  if (accessKeyId && secretAccessKey) return { accessKeyId, secretAccessKey, sessionToken: variables.AWS_SESSION_TOKEN }
  if (accessKeyId || secretAccessKey) throw new Error('only one of AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY is set')
  return undefined
}

async function lookUp(aws: CredentialLibrary, variables: Variables, region: string): Promise<AwsCredentials> {
  const clientConfig = { region, endpoint: variables.AWS_ENDPOINT_URL_STS ?? variables.AWS_ENDPOINT_URL }
  try {
    // The profile's clients share one configuration, and Identity Center has a region and an address of its own.
    const endpoint = (await readProfile(variables)).usesSso ? variables.AWS_ENDPOINT_URL : clientConfig.endpoint
    return await aws.fromIni({
      ...locateProfile(variables),
      clientConfig: { endpoint },
      parentClientConfig: { region },
    })()
  } catch (error) {
    // A profile that was asked for by name is never replaced by the machine's role.
    if (variables.AWS_PROFILE || !(error as { tryNextLink?: boolean }).tryNextLink) throw error
  }
  if (variables.AWS_WEB_IDENTITY_TOKEN_FILE) {
    return aws.fromTokenFile({
      webIdentityTokenFile: variables.AWS_WEB_IDENTITY_TOKEN_FILE,
      roleArn: variables.AWS_ROLE_ARN ?? '',
      roleSessionName: variables.AWS_ROLE_SESSION_NAME || 'agent-kernel',
      clientConfig,
    })()
  }
  if (variables.AWS_CONTAINER_CREDENTIALS_RELATIVE_URI || variables.AWS_CONTAINER_CREDENTIALS_FULL_URI) {
    return aws.fromHttp({
      awsContainerCredentialsRelativeUri: variables.AWS_CONTAINER_CREDENTIALS_RELATIVE_URI ?? '',
      awsContainerCredentialsFullUri: variables.AWS_CONTAINER_CREDENTIALS_FULL_URI ?? '',
      awsContainerAuthorizationToken: variables.AWS_CONTAINER_AUTHORIZATION_TOKEN ?? '',
      awsContainerAuthorizationTokenFile: variables.AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE ?? '',
    })()
  }
  if (variables.AWS_EC2_METADATA_DISABLED) throw new Error('no credentials were found')
  return aws.fromInstanceMetadata()()
}
