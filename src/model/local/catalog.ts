import type { HubModel } from './hub.ts';

export type Purpose = 'chat' | 'embedding';

const QWEN_CODER: HubModel = {
  repository: 'Qwen/Qwen2.5-Coder-1.5B-Instruct-GGUF',
  revision: 'f86cb2c1fa58255f8052cc32aeede1b7482d4361',
  files: [
    {
      path: 'qwen2.5-coder-1.5b-instruct-q4_k_m.gguf',
      bytes: 1_117_320_768,
      sha256: 'cc324af070c2ecbfd324a30884d2f951a7ff756aba85cb811a6ec436933bb046',
    },
  ],
};

const SMOL_SHARED_FILES = [
  {
    path: 'generation_config.json',
    bytes: 132,
    sha256: '87b916edaaab66b3899b9d0dd0752727dff6666686da0504d89ae0a6e055a013',
  },
  {
    path: 'tokenizer.json',
    bytes: 2104556,
    sha256: '9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c',
  },
  {
    path: 'tokenizer_config.json',
    bytes: 3764,
    sha256: '4ec77d44f62efeb38d7e044a1db318f6a939438425312dfa333b8382dbad98df',
  },
];

const SMOL_LARGE: HubModel = {
  repository: 'HuggingFaceTB/SmolLM2-1.7B-Instruct',
  revision: '31b70e2e869a7173562077fd711b654946d38674',
  files: [
    ...SMOL_SHARED_FILES,
    { path: 'config.json', bytes: 908, sha256: '994f50b16abb4ae00880baefe03c10260b5bd608d2bf586f7056ca05a534feea' },
    {
      path: 'model.safetensors',
      bytes: 3_422_777_952,
      sha256: 'f55217be716b6a997b97b9d8d7eb6fad02e00858f5010ec24f64603c3a98a0e8',
    },
  ],
};

const SMOL_TINY: HubModel = {
  repository: 'HuggingFaceTB/SmolLM2-135M-Instruct',
  revision: '12fd25f77366fa6b3b4b768ec3050bf629380bac',
  files: [
    ...SMOL_SHARED_FILES,
    { path: 'config.json', bytes: 861, sha256: '8eb740e8bbe4cff95ea7b4588d17a2432deb16e8075bc5828ff7ba9be94d982a' },
    {
      path: 'model.safetensors',
      bytes: 269_060_552,
      sha256: '5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c',
    },
  ],
};

const MINI_LM: HubModel = {
  repository: 'sentence-transformers/all-MiniLM-L6-v2',
  revision: '1110a243fdf4706b3f48f1d95db1a4f5529b4d41',
  files: [
    { path: 'config.json', bytes: 612, sha256: '953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41' },
    {
      path: 'tokenizer.json',
      bytes: 466_247,
      sha256: 'be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037',
    },
    {
      path: '1_Pooling/config.json',
      bytes: 190,
      sha256: '4be450dde3b0273bb9787637cfbd28fe04a7ba6ab9d36ac48e92b11e350ffc23',
    },
    {
      path: 'model.safetensors',
      bytes: 90_868_376,
      sha256: '53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db',
    },
  ],
};

/** What runs when no model is named, best first. */
export const DEFAULT_MODELS: Record<Purpose, HubModel[]> = { chat: [QWEN_CODER, SMOL_LARGE], embedding: [MINI_LM] };

/** Models whose every file is pinned here, so that no mirror can put another in its place. */
export const PINNED_MODELS: Record<Purpose, HubModel[]> = {
  chat: [...DEFAULT_MODELS.chat, SMOL_TINY],
  embedding: DEFAULT_MODELS.embedding,
};
