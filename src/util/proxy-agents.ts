// A file of its own, or the bundler's helpers for CommonJS would be one more file for every query to load.
export { HttpProxyAgent } from 'http-proxy-agent'
export { HttpsProxyAgent } from 'https-proxy-agent'
