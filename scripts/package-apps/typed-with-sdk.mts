// Values pass both ways between the kernel and the program's own version of the client SDK.
import type Anthropic from '@anthropic-ai/sdk'
import type { SDKAssistantMessage, SDKPartialAssistantMessage, SDKUserMessage } from 'agent-kernel'

type Same<Ours, Theirs> = [Ours, Theirs] extends [Theirs, Ours] ? true : false

true satisfies Same<SDKUserMessage['message'], Anthropic.MessageParam>
true satisfies Same<SDKAssistantMessage['message'], Anthropic.Beta.BetaMessage>
true satisfies Same<SDKPartialAssistantMessage['event'], Anthropic.Beta.BetaRawMessageStreamEvent>
