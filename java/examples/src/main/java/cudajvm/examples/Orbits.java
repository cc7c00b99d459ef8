package cudajvm.examples;

import cudajvm.Cuda;
import cudajvm.CudaDevice;
import cudajvm.CudaFunction;
import cudajvm.CudaGrid;
import cudajvm.CudaModule;
import cudajvm.CudaRecords;
import cudajvm.CudaVectors.Float3;
import cudajvm.compile.CudaProgram;
import java.util.Arrays;
import java.util.Random;

/**
 * Moves bodies under each other's gravity. They are records on both sides, and the CPU checks them.
 */
public final class Orbits {
  private static final int STEPS = 20;

  private static final String SOURCE =
      """
      struct Body { float3 position; float3 velocity; float mass; };
      struct Physics { float step; float softening; };

      extern "C" __global__ void advance(int n, Physics physics, const Body* now, Body* next) {
        int i = blockIdx.x * blockDim.x + threadIdx.x;
        if (i >= n) return;
        float3 p = now[i].position, v = now[i].velocity;
        for (int j = 0; j < n; j++) {
          float3 d = {now[j].position.x - p.x, now[j].position.y - p.y, now[j].position.z - p.z};
          float square = d.x * d.x + d.y * d.y + d.z * d.z + physics.softening;
          float pull = physics.step * now[j].mass / (square * sqrtf(square));
          v = {v.x + pull * d.x, v.y + pull * d.y, v.z + pull * d.z};
        }
        float t = physics.step;
        next[i] = {{p.x + t * v.x, p.y + t * v.y, p.z + t * v.z}, v, now[i].mass};
      }
      """;

  private record Body(Float3 position, Float3 velocity, float mass) {}

  private record Physics(float step, float softening) {}

  private Orbits() {}

  /** Takes no arguments. */
  public static void main(String[] args) {
    if (!Cuda.isAvailable()) {
      System.out.println("This needs a GPU. " + Cuda.getUnavailableReason().orElseThrow());
      return;
    }
    Random random = new Random(1);
    Body[] start = new Body[1000];
    Arrays.setAll(start, i -> new Body(anywhere(random), anywhere(random), 1f / start.length));
    Physics physics = new Physics(0.01f, 0.01f);

    CudaDevice gpu = CudaDevice.get(0);
    Body[] end;
    try (CudaModule module = CudaProgram.of(SOURCE).load(gpu);
        CudaRecords<Body> even = CudaRecords.of(gpu, start);
        CudaRecords<Body> odd = CudaRecords.allocate(gpu, Body.class, start.length)) {
      CudaFunction advance = module.getFunction("advance");
      CudaGrid grid = CudaGrid.covering(start.length, 128);
      for (int step = 0; step < STEPS; step += 2) {
        advance.launch(grid, start.length, physics, even, odd);
        advance.launch(grid, start.length, physics, odd, even);
      }
      end = even.toArray();
    }

    Body[] expected = start;
    for (int step = 0; step < STEPS; step++) {
      Body[] now = expected;
      expected = Arrays.stream(now).map(body -> advance(body, now, physics)).toArray(Body[]::new);
    }
    for (int i = 0; i < end.length; i++) {
      if (!(square(plus(end[i].position(), -1, expected[i].position())) < 1e-8)) {
        throw new AssertionError("The GPU gave " + end[i] + ", and the CPU " + expected[i]);
      }
    }
    System.out.println(gpu.getName() + " moved " + end.length + " bodies as the CPU does.");
  }

  private static Body advance(Body body, Body[] all, Physics physics) {
    Float3 velocity = body.velocity();
    for (Body other : all) {
      Float3 towards = plus(other.position(), -1, body.position());
      float square = square(towards) + physics.softening();
      velocity =
          plus(
              velocity,
              physics.step() * other.mass() / (square * (float) Math.sqrt(square)),
              towards);
    }
    return new Body(plus(body.position(), physics.step(), velocity), velocity, body.mass());
  }

  private static Float3 anywhere(Random random) {
    return new Float3(random.nextFloat(-1, 1), random.nextFloat(-1, 1), random.nextFloat(-1, 1));
  }

  private static Float3 plus(Float3 a, float factor, Float3 b) {
    return new Float3(a.x() + factor * b.x(), a.y() + factor * b.y(), a.z() + factor * b.z());
  }

  private static float square(Float3 a) {
    return a.x() * a.x() + a.y() * a.y() + a.z() * a.z();
  }
}
