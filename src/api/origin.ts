/** Who or what a user message came from. */
export type SDKMessageOrigin =
  | { kind: 'human' }
  | {
      kind: 'task-notification'
      subkind?: 'scheduled-trigger' | 'peer-send-message' | 'projects-relay' | 'session-inbox' | 'external-event'
      fireReason?: string
      runId?: string
    }
  | { kind: 'channel'; server: string }
  | {
      kind: 'peer'
      from: string
      fromMode?: 'bypass' | 'prompting'
      fromSession?: string
      name?: string
      senderTaskId?: string
      body?: string
      verifiedPeerPid?: number
    }
  | { kind: 'observer'; from: string; senderTaskId: string }
  | { kind: 'observer-activity' }
  | { kind: 'coordinator' }
  | { kind: 'auto-continuation' }
  | { kind: 'unclassified' }
