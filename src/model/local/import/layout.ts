// The files of a checkpoint folder, as `transformers` saves them.
export const POOLING_FILE = '1_Pooling/config.json';
const DESCRIPTION_FILES = [
  'config.json',
  'generation_config.json',
  'tokenizer.json',
  'tokenizer_config.json',
  'chat_template.jinja',
  'model.safetensors.index.json',
  POOLING_FILE,
];

export const isWeightsFile = (name: string): boolean => /^model(-\d+-of-\d+)?\.safetensors$/.test(name);

export const isCheckpointFile = (name: string): boolean => isWeightsFile(name) || DESCRIPTION_FILES.includes(name);
