/** Files and folders whose content makes some other program run commands, or changes what an agent may do. */
export const PROTECTED_NAMES: ReadonlySet<string> = new Set([
  ...['.git', '.gitconfig', '.gitmodules', '.husky', '.vscode', '.idea', '.npmrc', '.ripgreprc'],
  ...['.claude', '.claude.json', '.mcp.json'],
  ...['.bashrc', '.bash_profile', '.profile', '.zshrc', '.zshenv', '.zprofile'],
])

/** In the user's configuration folder. It holds what `agent-kernel mcp login` saves. */
export const MCP_TOKEN_FOLDER = '.mcp-tokens'

/** It goes by name, so that the tokens under another user's home are covered too. */
export function holdsMcpTokens(realPath: string): boolean {
  return `${realPath.toLowerCase()}/`.includes(`/${MCP_TOKEN_FOLDER}/`)
}

/** Scrubbing the environment of commands would be pointless if a file tool could read that of the caller. */
export function holdsProcessSecrets(realPath: string): boolean {
  return /^\/proc\/[^/]+\/(task\/[^/]+\/)?(environ|cmdline|mem)$/.test(realPath)
}
