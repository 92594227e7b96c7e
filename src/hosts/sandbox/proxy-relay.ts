// On Linux a command with a list of domains has no network but its own loopback. There, socat relays one port to the
// socket of the query's proxy, which speaks both HTTP and SOCKS.
import type { HostCommand } from '../../api/host.js'
import { SYSTEM_PATH } from './context.js'
import type { SandboxRuntime } from './runtime.js'

const PORT = 3128
const USER = 'srt'
const NOT_PROXIED = 'localhost,127.0.0.1,::1,169.254.0.0/16,10.0.0.0/8,172.16.0.0/12,192.168.0.0/16'

/**
 * Takes the socket's folder and name, and then the command, which must not start before the relay listens.
 * All that the command starts is killed as it ends. So its output gets a pipe here, whose copier outlives it.
 */
const LAUNCHER = `(
  PATH=${SYSTEM_PATH}; trap '' PIPE; cd "$1" || exit
  { socat -d -d TCP4-LISTEN:${PORT},fork,backlog=512 "UNIX-CONNECT:$2" 2>&1 & } |
    { while read -r line; do case $line in *'listening on'*) exit 0 ;; esac; done; exit 1; }
) </dev/null || { echo "The relay to the sandbox's proxy did not start." >&2; exit 126; }
shift 2; exec 3>&1
exit "$({ { "$@" 3>&- 4>&-; echo $? >&4; } | { PATH=${SYSTEM_PATH}; exec cat >&3; }; } 4>&1)"`

/** The relay must end with the command. For root, the filter's own user namespace takes one capability to set up. */
export const RELAY_FLAGS = ['--die-with-parent', ...(process.getuid?.() === 0 ? ['--cap-add', 'CAP_SETFCAP'] : [])]

/** The same command, to be run inside bubblewrap with `RELAY_FLAGS`. */
export async function withProxyRelay(command: HostCommand, runtime: SandboxRuntime): Promise<HostCommand> {
  const { socket, password } = await runtime.proxy()
  const vendor = `${runtime.packageFolder}/vendor`
  // It keeps the command from opening Unix sockets, which would lead around the proxy.
  const filter = `${vendor}/seccomp/${process.arch}/apply-seccomp`
  const { JAVA_TOOL_OPTIONS = '' } = { ...command.inherited, ...command.env }
  // Java ignores the usual variables.
  const javaAgent = `"-javaagent:${vendor}/java-proxy-agent/srt-proxy-agent.jar"`
  return {
    ...command,
    argv: ['/bin/sh', '-c', LAUNCHER, 'sh', runtime.folder, socket, filter, ...command.argv],
    env: { ...command.env, ...proxyVariables(password), JAVA_TOOL_OPTIONS: `${javaAgent} ${JAVA_TOOL_OPTIONS}`.trim() },
  }
}

function proxyVariables(password: string): Record<string, string> {
  const address = `${USER}:${password}@127.0.0.1:${PORT}`
  const url = `http://${address}`
  const usual = {
    HTTP_PROXY: url,
    HTTPS_PROXY: url,
    ALL_PROXY: url,
    GRPC_PROXY: url,
    FTP_PROXY: `socks5h://${address}`,
    NO_PROXY: NOT_PROXIED,
  }
  const tunnel = `socat - PROXY:127.0.0.1:%h:%p,proxyport=${PORT},proxyauth=${USER}:${password}`
  return {
    ...usual,
    ...Object.fromEntries(Object.entries(usual).map(([name, value]) => [name.toLowerCase(), value])),
    SANDBOX_RUNTIME: '1',
    GIT_CONFIG_PARAMETERS: "'http.proxyAuthMethod=basic'",
    GIT_SSH_COMMAND: `ssh -o ControlMaster=no -o ControlPath=none -o ProxyCommand='${tunnel}'`,
    CLOUDSDK_PROXY_TYPE: 'http',
    CLOUDSDK_PROXY_ADDRESS: '127.0.0.1',
    CLOUDSDK_PROXY_PORT: String(PORT),
    CLOUDSDK_PROXY_USERNAME: USER,
    CLOUDSDK_PROXY_PASSWORD: password,
  }
}
