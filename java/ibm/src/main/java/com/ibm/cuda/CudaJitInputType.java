package com.ibm.cuda;

import cudajvm.CudaImage;

/** What a linker's input is. */
public enum CudaJitInputType {
  /** Relocatable machine code. */
  CUBIN(CudaImage.Kind.CUBIN),
  /** Code for several architectures. */
  FATBINARY(CudaImage.Kind.FATBIN),
  /** A static library of host objects. */
  LIBRARY(CudaImage.Kind.LIBRARY),
  /** A host object that holds GPU code. */
  OBJECT(CudaImage.Kind.OBJECT),
  /** Assembly text. */
  PTX(CudaImage.Kind.PTX);

  final CudaImage.Kind kind;

  CudaJitInputType(CudaImage.Kind kind) {
    this.kind = kind;
  }
}
