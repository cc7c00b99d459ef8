package com.ibm.cuda;

import cudajvm.CudaImage.Kind;

/** What a linker's input is. */
public enum CudaJitInputType {
  /** Relocatable machine code. */
  CUBIN,
  /** Code for several architectures. */
  FATBINARY,
  /** A static library of host objects. */
  LIBRARY,
  /** A host object that holds GPU code. */
  OBJECT,
  /** Assembly text. */
  PTX;

  /** Whether the driver would take such an image under this type. Some mismatches crash it. */
  boolean admits(Kind kind) {
    return switch (this) {
      case CUBIN -> kind == Kind.CUBIN;
      case LIBRARY -> kind == Kind.LIBRARY;
      case OBJECT -> kind == Kind.OBJECT;
      case FATBINARY, PTX -> kind == Kind.PTX || kind == Kind.CUBIN || kind == Kind.FATBIN;
    };
  }
}
