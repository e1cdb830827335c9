#!/bin/sh
# Builds the libraries that compare.py and serving.py time, under the given folder.
# Run it from the repository's root.
set -eu
out=$1
mkdir -p "$out/gemm" "$out/other" "$out/plain" "$out/tuned"

builds() {
  echo corpus/kernels/gemm_hopper.co -o "$out/gemm/gemm_hopper.so" \
    --variant M=1024,N=1024,K=1024:BN=64,STAGES=8,CLUSTER=1 \
    --variant M=2048,N=2048,K=2048:BN=128,STAGES=6,CLUSTER=1 \
    --variant M=4096,N=4096,K=4096:CLUSTER=1,BAND=16 \
    --variant M=16384,N=16384,K=16384:CLUSTER=2 \
    --variant M=16384,N=16384,K=512:CLUSTER=2
  echo corpus/serving/gemm_skinny.co -o "$out/gemm/gemm_skinny.so" \
    --variant M=16,N=8192,K=8192:BM=16,BK=256 \
    --variant M=128,N=4096,K=14336:BM=128,GROUPS=2,BK=64,STAGES=6,SPLITS=4
  for name in add_rmsnorm swiglu_fp8 argmax varlen_prefill paged_decode w4a16 moe_gemm; do
    echo "bench/gpu/plain/$name.co" --fast-math -o "$out/plain/$name.so"
    echo "corpus/serving/$name.co" --fast-math -o "$out/tuned/$name.so"
  done
  for file in corpus/kernels/attention_hopper.co corpus/tutorial/2_gelu.co; do
    echo "$file" --fast-math -o "$out/other/$(basename "$file" .co)_fast.so"
  done
  for file in bench/gpu/gemm_block_scaled.co bench/gpu/gemm_sparse.co \
    corpus/kernels/attention_hopper.co corpus/kernels/layer_norm.co corpus/tutorial/[123]_*.co; do
    echo "$file" -o "$out/other/$(basename "$file" .co).so"
  done
}

builds | xargs -L 1 -P "$(nproc)" croq build
