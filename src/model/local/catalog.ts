import type { HubModel } from './hub.ts';

export type Purpose = 'chat' | 'embedding';

/** Where a model comes from: files that are pinned here, or those that the hub lists for a repository. */
export type Source = HubModel | { repository: string; file?: string };

export interface KnownModel {
  name: string;
  /** Forms of the same model, best first. */
  sources: Source[];
}

/** From the makers of llama.cpp, and under a third of the checkpoint's size. */
const SMOL_3_GGUF: Source = { repository: 'ggml-org/SmolLM3-3B-GGUF' };

const SMOL_3_CHECKPOINT: HubModel = {
  repository: 'HuggingFaceTB/SmolLM3-3B',
  revision: 'fcdab600285a1a9288ed2b08a38e2499bb9cca79',
  files: [
    { path: 'config.json', bytes: 1915, sha256: 'c72b1031274ff4626e434d0019e88e95a767460135db9ee492eb80652b786af1' },
    {
      path: 'generation_config.json',
      bytes: 182,
      sha256: '3458d62b3f9654f4bbe285223b0f4e5a1e67cae61c92bb6aeaadf04468bf9e01',
    },
    {
      path: 'tokenizer.json',
      bytes: 17_208_819,
      sha256: '7b6a500b662a34eb3f0374db856ba4ad7de4c81040571d78dc0d357238930005',
    },
    {
      path: 'tokenizer_config.json',
      bytes: 50_387,
      sha256: '59a64b39f05ee0acf7479bbccf99a44d9e481c1a4a494eb03838ae3c35eb29be',
    },
    {
      path: 'chat_template.jinja',
      bytes: 5572,
      sha256: 'a67c8ce5792ac7cabbdd2c00d55bcea8e5f634408502ac27473e5a02366cab39',
    },
    {
      path: 'model.safetensors.index.json',
      bytes: 26_899,
      sha256: 'e3a7254c086c4a78f95ad5864f435d165ffed1ed8998326ce5107b4423c15b76',
    },
    {
      path: 'model-00001-of-00002.safetensors',
      bytes: 4_966_315_264,
      sha256: 'e5eed4113a925264c33e3cdf76cd9f547c06a207ef2270914a7274a2bf685ffd',
    },
    {
      path: 'model-00002-of-00002.safetensors',
      bytes: 1_183_919_744,
      sha256: '6c3ad90646457295723e4da5ee8afac47006e20407b122df5174693dd8d68a43',
    },
  ],
};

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

const CHAT_DEFAULTS: KnownModel[] = [
  { name: 'smollm3-3b', sources: [SMOL_3_GGUF, SMOL_3_CHECKPOINT] },
  { name: 'qwen2.5-coder-1.5b-instruct-q4_k_m', sources: [QWEN_CODER] },
  { name: 'smollm2-1.7b-instruct', sources: [SMOL_LARGE] },
];

/** What runs when no model is named: the first of these that is in the cache. With none there, the first is fetched. */
export const DEFAULT_MODELS: Record<Purpose, KnownModel[]> = {
  chat: CHAT_DEFAULTS,
  embedding: [{ name: 'all-minilm-l6-v2', sources: [MINI_LM] }],
};

/** Models that can be asked for by a short name. */
export const KNOWN_MODELS: Record<Purpose, KnownModel[]> = {
  chat: [...CHAT_DEFAULTS, { name: 'smollm2-135m-instruct', sources: [SMOL_TINY] }],
  embedding: DEFAULT_MODELS.embedding,
};
