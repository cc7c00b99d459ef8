package cudajvm.spark;

import static cudajvm.testing.Checks.assertMentions;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import cudajvm.CudaInts;
import cudajvm.testing.FakeDriver;
import java.io.File;
import java.io.IOException;
import java.io.Serializable;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.apache.spark.SparkEnv;
import org.apache.spark.SparkException;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Executors in processes of their own, on the fake driver's two devices. */
class ClusterTest {
  private static final int ILLEGAL_ADDRESS = 700;

  /** Where a task ran. */
  record Place(String executor, String address, String device, long stream, int attempt)
      implements Serializable {
    static Place ofThisTask() {
      CudaTask task = CudaTask.current();
      TaskContext context = TaskContext.get();
      return new Place(
          SparkEnv.get().executorId(),
          context.resourcesJMap().get("gpu").addresses()[0],
          "GPU-" + task.getDevice().getUuid(),
          task.getStream().getRawHandle(),
          context.attemptNumber());
    }
  }

  @Test
  void tasksGetTheirGpusAndAFaultRetiresOnlyItsExecutor(@TempDir Path folder) throws IOException {
    try (JavaSparkContext spark =
        Contexts.start(
            "local-cluster[1,4,1024]",
            CudaDiscovery.SETTING,
            "spark.worker.resource.gpu.amount=2",
            "spark.executor.cores=2",
            "spark.executor.resource.gpu.amount=1",
            "spark.task.resource.gpu.amount=0.5")) {
      List<Place> before = onAllFourSlots(spark, folder);
      before.forEach(place -> assertEquals(place.address(), place.device()));
      assertEquals(2, before.stream().map(Place::device).distinct().count());
      assertEquals(4, before.stream().map(it -> it.device() + it.stream()).distinct().count());

      Place retried =
          spark
              .parallelize(List.of(1), 1)
              .mapPartitions(CudaBatches.ofInts(1).map(ClusterTest::faultAtFirst))
              .first();
      assertEquals(1, retried.attempt());

      Set<String> executors = executorsOf(onAllFourSlots(spark, folder));
      assertEquals(2, executors.size());
      executors.retainAll(executorsOf(before));
      assertEquals(1, executors.size());
    }
  }

  /** Each task stays until all four have begun. */
  private static List<Place> onAllFourSlots(JavaSparkContext spark, Path folder)
      throws IOException {
    String arrivals = Files.createTempDirectory(folder, "arrivals").toString();
    return spark
        .parallelize(Contexts.upTo(4), 4)
        .map(
            index -> {
              Files.writeString(Path.of(arrivals, index.toString()), "");
              while (new File(arrivals).list().length < 4) {
                Thread.sleep(20);
              }
              return Place.ofThisTask();
            })
        .collect();
  }

  private static Set<String> executorsOf(List<Place> places) {
    return places.stream().map(Place::executor).collect(Collectors.toCollection(HashSet::new));
  }

  private static List<Place> faultAtFirst(CudaTask task, CudaInts batch) {
    if (TaskContext.get().attemptNumber() == 0) {
      FakeDriver.fault(task.getDevice().getOrdinal(), ILLEGAL_ADDRESS);
    }
    batch.toArray();
    return List.of(Place.ofThisTask());
  }

  /** The fake driver runs no kernel, but tells which one each executor has translated. */
  @Test
  void executorsTranslateLambdasOfJavaAndOfAShippedScalaJar() throws Exception {
    Path jar = Path.of(System.getProperty("tests.scalaJob"));
    ClassLoader before = Thread.currentThread().getContextClassLoader();
    try (URLClassLoader loader = new URLClassLoader(new URL[] {jar.toUri().toURL()}, before);
        JavaSparkContext spark =
            Contexts.start(
                "local-cluster[1,1,512]",
                CudaDiscovery.SETTING,
                "spark.worker.resource.gpu.amount=1",
                "spark.executor.resource.gpu.amount=1",
                "spark.task.resource.gpu.amount=1",
                "spark.jars=" + jar)) {
      int step = 0x1234_5678;
      var shifted =
          CudaBatches.ofInts(2)
              .map(
                  (task, batch) -> {
                    task.getCompute()
                        .forEach(batch.getLength(), i -> batch.set(i, batch.get(i) + step));
                    return List.of(FakeDriver.lastLaunch());
                  });
      JavaRDD<Integer> numbers = spark.parallelize(Contexts.upTo(6), 2);
      List<String> launches = numbers.mapPartitions(shifted).collect();
      assertEquals(4, launches.size());
      launches.forEach(it -> assertMentions(it, "java_ClusterTest_lambda", " 78563412 "));

      var refused =
          CudaBatches.ofInts(2)
              .map(
                  (task, batch) ->
                      List.of(task.getCompute().stream(batch).map(x -> (int) Math.random()).sum()));
      assertMentions(
          assertThrows(SparkException.class, () -> numbers.mapPartitions(refused).count())
              .getMessage(),
          "Use CudaRandom",
          "ClusterTest.java");

      Thread.currentThread().setContextClassLoader(loader);
      List<?> ofScala =
          (List<?>)
              loader
                  .loadClass("sample.ScalaJob")
                  .getMethod("run", JavaSparkContext.class, float.class)
                  .invoke(null, spark, 2f);
      assertEquals(2, ofScala.size());
      ofScala.forEach(it -> assertMentions(it.toString(), "java_ScalaJob_anonfun", " 00000040 "));
    } finally {
      Thread.currentThread().setContextClassLoader(before);
    }
  }

  @Test
  void aMissingAssignmentNamesTheSettings() {
    try (JavaSparkContext spark = Contexts.start("local-cluster[1,1,512]")) {
      SparkException failure =
          assertThrows(
              SparkException.class,
              () -> spark.parallelize(List.of(1), 1).foreach(unused -> CudaTask.current()));
      assertMentions(failure.getMessage(), "spark.task.resource.gpu.amount", "CudaDiscovery");
    }
  }
}
