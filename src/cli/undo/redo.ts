import { type ReverseInvocation, runReverse } from './undo.ts';

export default (invocation: ReverseInvocation): Promise<number> => runReverse(invocation, 'redo');
