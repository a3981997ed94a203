import { type Image, type Message, ModelError } from './types.ts';

export const imagesOf = (message: Message | undefined): Image[] =>
  (message?.role !== 'assistant' && message?.images) || [];

/** Whether the question that is being answered came with an image. */
export function asksAboutImage(messages: Message[]): boolean {
  return imagesOf(messages.findLast((message) => message.role === 'user')).length > 0;
}

export function withoutImages(messages: Message[]): Message[] {
  return messages.map((message) => {
    if (message.role === 'assistant' || !message.images?.length) return message;
    const content = `${message.content}\n[An image was left out here, because this model can't be shown it.]`;
    return { ...message, content, images: undefined };
  });
}

/** For protocols whose tool results are text alone: their images follow the last result, as the user's. */
export function withImagesAfterResults(messages: Message[]): Message[] {
  const waiting: Image[] = [];
  return messages.flatMap((message, index): Message[] => {
    if (message.role !== 'tool') return [message];
    waiting.push(...imagesOf(message));
    const result = { ...message, images: undefined };
    if (!waiting.length || messages[index + 1]?.role === 'tool') return [result];
    return [result, { role: 'user', content: 'The images from those results:', images: waiting.splice(0) }];
  });
}

/** For a text-only model: throws if the current question has an image, and drops all other images. */
export function refuseImages(model: string, messages: Message[]): Message[] {
  if (!asksAboutImage(messages)) return withoutImages(messages);
  throw new ModelError('fatal', `${model} does not take images.`, 'Choose a model that does with -m.');
}
