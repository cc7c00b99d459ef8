package cudajvm.bench;

import com.aparapi.Kernel;
import com.aparapi.Range;
import com.aparapi.device.Device;
import com.aparapi.device.OpenCLDevice;
import java.util.Random;
import java.util.logging.LogManager;
import java.util.stream.IntStream;

/**
 * The kernels of {@link Bodies} for Aparapi, which checks no index. It prints the microseconds of
 * each, or NaN if Aparapi could not run it on the GPU. It has no atomic addition of floats.
 */
final class AparapiBodies {
  private static final int SIDE = 4096;
  private static final int LENGTH = SIDE * SIDE;

  private AparapiBodies() {}

  private abstract static class Work extends Kernel {
    final float[] x = randomFloats(1);
    final float[] y = randomFloats(2);
    final float[] out = new float[LENGTH];
  }

  private static float[] randomFloats(int seed) {
    Random random = new Random(seed);
    float[] all = new float[LENGTH];
    IntStream.range(0, LENGTH).forEach(i -> all[i] = random.nextFloat());
    return all;
  }

  private static final class Axpy extends Work {
    @Override
    public void run() {
      int i = getGlobalId();
      out[i] = y[i] + 2 * x[i];
    }
  }

  private static final class Mandelbrot extends Work {
    @Override
    public void run() {
      int row = getGlobalId() / SIDE;
      float real = getGlobalId() % SIDE * (3f / SIDE) - 2;
      float imaginary = row * (3f / SIDE) - 1.5f;
      float a = 0;
      float b = 0;
      int steps = 0;
      for (; steps < 256 && a * a + b * b <= 4; steps++) {
        float next = a * a - b * b + real;
        b = 2 * a * b + imaginary;
        a = next;
      }
      out[getGlobalId()] = steps;
    }
  }

  private static final class BlackScholes extends Work {
    float cumulative(float d) {
      float k = 1 / (1 + 0.2316419f * abs(d));
      float inner = 1.7814779f + k * (-1.821256f + k * 1.3302745f);
      float sum = k * (0.31938153f + k * (-0.35656378f + k * inner));
      float tail = 0.3989423f * exp(-0.5f * d * d) * sum;
      return d > 0 ? 1 - tail : tail;
    }

    @Override
    public void run() {
      int i = getGlobalId();
      float price = 5 + 25 * x[i];
      float years = 0.25f + 10 * y[i];
      float spread = 0.3f * sqrt(years);
      float d = (log(price / 20) + 0.065f * years) / spread;
      out[i] = price * cumulative(d) - 20 * exp(-0.02f * years) * cumulative(d - spread);
    }
  }

  private static final class Stencil extends Work {
    @Override
    public void run() {
      int i = getGlobalId();
      float sum = 0;
      if (i / SIDE >= 2 && i / SIDE < SIDE - 2 && i % SIDE >= 2 && i % SIDE < SIDE - 2) {
        for (int down = -2; down <= 2; down++) {
          for (int right = -2; right <= 2; right++) {
            sum += x[i + down * SIDE + right];
          }
        }
      }
      out[i] = sum / 25;
    }
  }

  private static final class Pulls extends Work {
    @Override
    public void run() {
      float ownX = x[getGlobalId()];
      float ownY = y[getGlobalId()];
      float pull = 0;
      for (int other = 0; other < 65_536; other++) {
        float dx = x[other] - ownX;
        float dy = y[other] - ownY;
        float square = dx * dx + dy * dy + 0.01f;
        pull += dx / (square * sqrt(square));
      }
      out[getGlobalId()] = pull;
    }
  }

  private static final class Product extends Work {
    @Override
    public void run() {
      int i = getGlobalId();
      float sum = 0;
      for (int k = 0; k < 1024; k++) {
        sum += x[i / 1024 * 1024 + k] * y[k * 1024 + i % 1024];
      }
      out[i] = sum;
    }
  }

  private static final class Haversine extends Work {
    @Override
    public void run() {
      int i = getGlobalId();
      double latitude = x[i];
      double rise = sin(latitude / 2);
      double run = sin(y[i] / 2.0);
      out[i] = (float) (2 * asin(sqrt(rise * rise + cos(latitude) * run * run)));
    }
  }

  public static void main(String[] args) {
    // It warns of each attribute that class files have gained since Java 8.
    LogManager.getLogManager().reset();
    Device gpu = OpenCLDevice.listDevices(Device.TYPE.GPU).get(0);
    print(new Axpy(), gpu, LENGTH);
    print(new Mandelbrot(), gpu, LENGTH);
    print(new BlackScholes(), gpu, LENGTH);
    print(new Stencil(), gpu, LENGTH);
    print(new Pulls(), gpu, 65_536);
    print(new Product(), gpu, 1 << 20);
    print(new Haversine(), gpu, LENGTH);
  }

  /** The arrays stay on the device after the first call. */
  private static void print(Work work, Device gpu, int size) {
    Range range = gpu.createRange(size, 256);
    work.setExplicit(true);
    work.put(work.x).put(work.y);
    // Unasked, Aparapi would fall back to the CPU, where some of these take minutes.
    work.execute(gpu.createRange(256, 256));
    double[] micros = new double[9];
    for (int i = 0; i < micros.length && work.isRunningCL(); i++) {
      long began = System.nanoTime();
      work.execute(range);
      micros[i] = (System.nanoTime() - began) / 1e3;
    }
    System.out.println(work.isRunningCL() ? Race.median(micros) : Double.NaN);
    work.dispose();
  }
}
