package com.ibm.cuda;

/**
 * Values of {@link CudaException#code}. They are the numbers that the CUDA runtime gave its {@code
 * cudaError} constants of the same names before CUDA 10.1, and differ from today's.
 */
public interface CudaError {
  int Success = 0;
  int MissingConfiguration = 1;
  int MemoryAllocation = 2;
  int InitializationError = 3;
  int LaunchFailure = 4;
  int LaunchTimeout = 6;
  int LaunchOutOfResources = 7;
  int InvalidDeviceFunction = 8;
  int InvalidConfiguration = 9;
  int InvalidDevice = 10;
  int InvalidValue = 11;
  int InvalidPitchValue = 12;
  int InvalidSymbol = 13;
  int MapBufferObjectFailed = 14;
  int UnmapBufferObjectFailed = 15;
  int InvalidHostPointer = 16;
  int InvalidDevicePointer = 17;
  int InvalidTexture = 18;
  int InvalidTextureBinding = 19;
  int InvalidChannelDescriptor = 20;
  int InvalidMemcpyDirection = 21;
  int InvalidFilterSetting = 26;
  int InvalidNormSetting = 27;
  int CudartUnloading = 29;
  int Unknown = 30;
  int InvalidResourceHandle = 33;
  int NotReady = 34;
  int InsufficientDriver = 35;
  int SetOnActiveProcess = 36;
  int InvalidSurface = 37;
  int NoDevice = 38;
  int ECCUncorrectable = 39;
  int SharedObjectSymbolNotFound = 40;
  int SharedObjectInitFailed = 41;
  int UnsupportedLimit = 42;
  int DuplicateVariableName = 43;
  int DuplicateTextureName = 44;
  int DuplicateSurfaceName = 45;
  int DevicesUnavailable = 46;
  int InvalidKernelImage = 47;
  int NoKernelImageForDevice = 48;
  int IncompatibleDriverContext = 49;
  int PeerAccessAlreadyEnabled = 50;
  int PeerAccessNotEnabled = 51;
  int DeviceAlreadyInUse = 54;
  int ProfilerDisabled = 55;
  int Assert = 59;
  int TooManyPeers = 60;
  int HostMemoryAlreadyRegistered = 61;
  int HostMemoryNotRegistered = 62;
  int OperatingSystem = 63;
  int PeerAccessUnsupported = 64;
  int LaunchMaxDepthExceeded = 65;
  int LaunchFileScopedTex = 66;
  int LaunchFileScopedSurf = 67;
  int SyncDepthExceeded = 68;
  int LaunchPendingCountExceeded = 69;
  int NotPermitted = 70;
  int NotSupported = 71;
  int StartupFailure = 127;
}
