// `McpServer` has private members, so only the class of the program's own copy fits here.
import { McpServer } from '@modelcontextprotocol/server'
import { createSdkMcpServer, type McpSdkServerConfigWithInstance } from 'agent-kernel'

createSdkMcpServer({ name: 'app' }).instance satisfies McpServer
new McpServer({ name: 'own', version: '1.0.0' }) satisfies McpSdkServerConfigWithInstance['instance']
