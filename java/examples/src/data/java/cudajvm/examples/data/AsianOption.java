package cudajvm.examples.data;

import cudajvm.Cuda;
import cudajvm.CudaDevice;
import cudajvm.CudaFloats;
import cudajvm.algorithms.CudaAlgorithms;
import cudajvm.compute.CudaCompute;
import cudajvm.compute.CudaMath;
import cudajvm.compute.CudaRandom;
import cudajvm.compute.CudaStatistics;
import java.util.Arrays;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/**
 * Prices an Asian call by Monte Carlo, with the standard error, and finds what its seller loses in
 * the worst of a hundred years. The CPU checks all three on the same paths.
 */
public final class AsianOption {
  private static final int DAYS = 252;
  private static final float SPOT = 100;
  private static final float STRIKE = 100;
  private static final float RATE = 0.05f;
  private static final float VOLATILITY = 0.2f;
  private static final CudaRandom RANDOM = CudaRandom.of(42);

  /** All are in the option's currency, at today's value. */
  public record Valuation(double price, double standardError, double valueAtRisk) {}

  private AsianOption() {}

  /** What the option pays on one path: the amount by which the average price beats the strike. */
  private static float payoff(int path) {
    float drift = (RATE - VOLATILITY * VOLATILITY / 2) / DAYS;
    float spread = VOLATILITY / CudaMath.sqrt(DAYS);
    float price = SPOT;
    float sum = 0;
    for (int day = 0; day < DAYS; day++) {
      price *= CudaMath.exp(drift + spread * RANDOM.withSequence(path).normalFloat(day));
      sum += price;
    }
    return CudaMath.exp(-RATE) * Math.max(sum / DAYS - STRIKE, 0);
  }

  /** Blocks until the GPU has valued so many paths. */
  public static Valuation onGpu(CudaCompute gpu, CudaAlgorithms algorithms, int paths) {
    try (CudaFloats payoffs = gpu.range(paths).mapToFloat(AsianOption::payoff).toBuffer()) {
      CudaStatistics all = gpu.stream(payoffs).summaryStatistics();
      double worst = algorithms.quantiles(payoffs, 0.99)[0];
      return new Valuation(all.getAverage(), all.getStandardError(), worst - all.getAverage());
    }
  }

  /** The same with parallel streams. */
  public static Valuation onCpu(int paths) {
    double[] payoffs =
        IntStream.range(0, paths).parallel().mapToDouble(AsianOption::payoff).toArray();
    double price = DoubleStream.of(payoffs).parallel().sum() / paths;
    double squares = DoubleStream.of(payoffs).parallel().map(x -> (x - price) * (x - price)).sum();
    Arrays.parallelSort(payoffs);
    double at = 0.99 * (paths - 1);
    double worst = payoffs[(int) at] + at % 1 * (payoffs[(int) at + 1] - payoffs[(int) at]);
    return new Valuation(price, Math.sqrt(squares / (paths - 1) / paths), worst - price);
  }

  /** Takes the number of paths, which is otherwise 2^18. */
  public static void main(String[] args) {
    if (!Cuda.isAvailable()) {
      System.out.println("This needs a GPU. " + Cuda.getUnavailableReason().orElseThrow());
      return;
    }
    CudaDevice gpu = CudaDevice.get(0);
    int paths = args.length == 0 ? 1 << 18 : Integer.parseInt(args[0]);
    try (CudaAlgorithms algorithms = CudaAlgorithms.load(gpu)) {
      Valuation found = onGpu(CudaCompute.on(gpu), algorithms, paths);
      Valuation expected = onCpu(paths);
      double difference =
          Math.abs(found.price - expected.price)
              + Math.abs(found.standardError - expected.standardError)
              + Math.abs(found.valueAtRisk - expected.valueAtRisk);
      if (!(difference < 1e-10)) {
        throw new IllegalStateException("The GPU has " + found + ", but the CPU has " + expected);
      }
      System.out.println(paths + " paths give " + found);
    }
  }
}
