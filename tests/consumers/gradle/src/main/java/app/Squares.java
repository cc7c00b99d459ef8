package app;

import cudajvm.Cuda;
import cudajvm.CudaDevice;
import cudajvm.compute.CudaCompute;
import java.util.stream.IntStream;

public final class Squares {
  private Squares() {}

  public static void main(String[] args) {
    CudaCompute compute =
        Cuda.isAvailable() ? CudaCompute.on(CudaDevice.get(0)) : CudaCompute.onJvm();
    int[] squares = new int[10];
    compute.forEach(squares.length, i -> squares[i] = i * i);
    System.out.println("The squares add up to " + IntStream.of(squares).sum());
  }
}
