// The model of the service's chaos run. For each order in its conversation it makes two payments and asks the client for
// a quote. Then it names all the orders. It never repeats a call, so a payment that is made twice is the service's fault.
import { calls, says } from 'agent-kernel/testing'

export const LEDGER = 'payments.txt'
export const RECEIPTS = 'receipts.txt'
const PREAMBLE = 'I will do that now, and it will take me a little while.'
export const QUOTE = { type: 'custom', name: 'quote', description: 'Quotes.', input_schema: { type: 'object' } }

export const settled = (orders) => `Settled ${orders.join(', ')}.`
export const ordersIn = (text) => text.match(/order-\d+-\d+(?=!)/g) ?? []
export const paymentOf = (input) => /^echo (\S+)/.exec(input.command ?? '')?.[1]

export function reply({ body, text }, ledger) {
  const outputs = /receive to (\S+)\./.exec(text)[1]
  const inputs = body.messages.flatMap(({ content }) => content).flatMap(({ input }) => input ?? [])
  const made = new Set(inputs.map(paymentOf))
  const pay = (id) => calls('Bash', { command: `echo ${id} | tee -a ${outputs}/${RECEIPTS} >> ${ledger}; sleep 0.2` })
  const orders = ordersIn(text)
  for (const order of orders) {
    if (!made.has(`${order}/a`)) return [says(PREAMBLE), pay(`${order}/a`)]
    if (!made.has(`${order}/b`)) return [says(PREAMBLE), pay(`${order}/b`), calls(QUOTE.name, { order })]
  }
  return says(settled(orders))
}
