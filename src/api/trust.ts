/** Something in a project's own files that would run, or would let a call run unasked. */
export type ProjectGrant = {
  kind: 'hook' | 'server' | 'rule' | 'setting'
  /** The hook's command, the server's command or address, the allow rule, or the setting with its value. */
  detail: string
  /** What holds it: a settings file, `.mcp.json`, a skill or an agent. */
  source: string
}

/** What a user needs to know to decide whether to trust a project. */
export type ProjectTrust = {
  /** The folder that the trust mark is for. */
  projectRoot: string
  /** Whether the user has marked it as trusted. */
  isTrusted: boolean
  /** Empty if there is nothing to ask about. */
  grants: ProjectGrant[]
}
