// Keys that Claude Code acts on and the kernel does not. One that is named nowhere, such as a key for the terminal
// program's screen, passes without a word.
import { defineUnread } from '../entry.js'

export const UNSUPPORTED_SETTINGS = {
  // They concern credentials, so a project's are refused whether or not they are ever supported.
  ...defineUnread('unsupported', 'user', [
    [['awsAuthRefresh', 'awsCredentialExport', 'gcpAuthRefresh'], "The cloud's own library finds the credentials."],
    [['customHeadersHelper'], 'Use `ANTHROPIC_CUSTOM_HEADERS` or `apiKeyHelper`.'],
    [['proxyAuthHelper'], "Put the proxy's password in `HTTPS_PROXY`."],
    [['otelHeadersHelper'], 'Spans go to the OpenTelemetry tracer that your program registers.'],
  ]),
  ...defineUnread('unsupported', 'anyone', [
    [['allowedProviders', 'forceLoginMethod', 'forceLoginOrgUUID'], 'The variables or `provider` choose the provider.'],
    [['policyHelper'], 'Pass the policy as `managedSettings`.'],
    [['managedMcpServers'], 'Pass the servers as `mcpServers`.'],
    [['strictPluginOnlyCustomization', 'disableSideloadFlags'], 'Use `settingSources` to limit what is loaded.'],
    [['prependPlugins', 'appendPlugins'], 'Use `enabledPlugins` or the `plugins` option.'],
    [['strictKnownMarketplaces', 'blockedMarketplaces'], 'Nothing is installed here, and whatever is enabled loads.'],
    [['modelSettings', 'lockedEffortLevel'], 'Use `effortLevel`, `maxEffortLevel` and `autoCompactWindow`.'],
    [['fastMode', 'advisorModel', 'ultracode'], 'Requests go to one model, at its standard speed.'],
    [['promptCacheTtl', 'subagentPromptCacheTtl'], 'The prompt cache lasts five minutes.'],
    [['includeCoAuthoredBy'], 'Use `attribution`.'],
    [['autoMemoryEnabled', 'autoMemoryDirectory'], 'The agent keeps no memory between sessions.'],
    [['plansDirectory'], 'Plans are not written to files.'],
    [['bashOutputMaxChars', 'taskOutputMaxChars'], "The size of a tool's result follows the context window."],
    [['skillListingMaxDescChars', 'skillListingBudgetFraction'], 'A description is listed up to 1,024 characters.'],
    [['processWrapper'], 'To wrap commands, use the `host` option.'],
    [['cleanupPeriodDays'], 'Sessions are kept until you delete them.'],
  ]),
}

export const IGNORED_SETTINGS = defineUnread('ignored', 'anyone', [
  [['enforceAvailableModels'], '`availableModels` is always enforced.'],
  [['fileCheckpointingEnabled'], 'A query has the option `enableFileCheckpointing`.'],
  [['showThinkingSummaries'], "A query has the `thinking` option's `display`."],
  [['skipWebFetchPreflight'], 'WebFetch makes no such check.'],
])
