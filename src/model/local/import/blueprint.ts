import type { Metadata, TensorEntry } from './gguf.ts';

export interface ExpectedTensor extends TensorEntry {
  /** Its name in the checkpoint. */
  source: string;
  /** Rows in each attention head, for Q and K: they rotate halves in `transformers`, and pairs in llama.cpp. */
  rotaryRows?: number;
}

/** All that an architecture says of the GGUF file to be made, before any weight is read. */
export interface Blueprint {
  metadata: Metadata;
  tensors: ExpectedTensor[];
  /** Tensors that follow from the settings, by name. */
  computed: Record<string, Float32Array>;
  /** Tensors that a checkpoint may hold, and that can be left out. */
  redundant: RegExp;
}
