// Turns a conversation into tokens, by the chat template in the model's own file.
import { errorMessage } from '../../system/errors.ts';
import { ModelError } from '../types.ts';
import type { JinjaModule, LlamaModel } from './runtime.ts';
import { controlTokens } from './vocabulary.ts';

/** An optional `system` turn, then `user` and `assistant` by turns. */
export interface Turn {
  role: 'system' | 'user' | 'assistant';
  text: string;
}

export interface Prompt {
  turns: Turn[];
  /** How the reply begins. */
  prefill: string;
  /** Whether the template is to let the model reason before it answers. */
  thinking?: boolean;
  /** Tools for the template to list, each as JSON. */
  tools?: string[];
}

export type PromptEncoder = (prompt: Prompt) => number[];

/** The template sees only these stand-ins, so no text in a turn can be taken for a control token. */
const slot = (index: number): string => `\uE000${index}\uE001`;
const SLOT = '\uE000\\d+\uE001';
/** SmolLM3's and Llama 3's templates write this near the top, where it would spoil a saved prompt every day. */
const DATE_LINE = /^Today Date: .*\n/m;

export function promptEncoder(model: LlamaModel, { Template }: JinjaModule): PromptEncoder {
  const { chat_template, ggml: vocabulary } = model.fileInfo.metadata.tokenizer;
  if (!chat_template) throw new Error('it has no chat template, so it is not a chat model');
  const template = new Template(chat_template);
  const { bos, eos, shouldPrependBosToken } = model.tokens;
  const controls = controlTokens(vocabulary);
  const spellings = [...controls.keys()]
    .sort((a, b) => b.length - a.length)
    .map((name) => name.replace(/[^\w\s]/g, '\\$&'));
  const boundary = new RegExp(`(${[SLOT, ...spellings].join('|')})`);

  const render = (messages: { role: string; content: string }[], { turns, tools, thinking = false }: Prompt): string =>
    template
      .render({
        messages,
        add_generation_prompt: true,
        enable_thinking: thinking,
        tools: tools?.map((_, index) => slot(turns.length + index)),
        bos_token: vocabulary.tokens[bos ?? -1] ?? '',
        eos_token: vocabulary.tokens[eos ?? -1] ?? '',
      })
      .replace(DATE_LINE, '');

  function frame(prompt: Prompt): string {
    const messages = prompt.turns.map(({ role }, index) => ({ role, content: slot(index) }));
    try {
      const framed = render(messages, prompt);
      if (framed.includes(slot(0))) return framed;
    } catch {
      // Some templates refuse a system turn, and some drop it. It then goes at the head of the user's.
    }
    try {
      return render([{ role: 'user', content: `${slot(0)}\n\n${slot(1)}` }, ...messages.slice(2)], prompt);
    } catch (error) {
      throw new ModelError('fatal', `The model's chat template failed: ${errorMessage(error)}`);
    }
  }

  return (prompt) => {
    const { turns, tools = [], prefill } = prompt;
    const texts = new Map([...turns.map(({ text }) => text), ...tools].map((text, index) => [slot(index), text]));
    const runs: number[][] = [];
    let pending = '';
    for (const piece of frame(prompt).split(boundary)) {
      const control = controls.get(piece);
      if (control === undefined) {
        pending += texts.get(piece) ?? piece;
      } else {
        runs.push(model.tokenize(pending, false), [control]);
        pending = '';
      }
    }
    const tokens = [...runs, model.tokenize(pending + prefill, false)].flat();
    return shouldPrependBosToken && bos !== null && tokens[0] !== bos ? [bos, ...tokens] : tokens;
  };
}
