package cudajvm.spark;

import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;

/** Starts Spark on loopback. */
final class Contexts {
  private Contexts() {}

  /** Each setting is "key=value". */
  static JavaSparkContext start(String master, String... settings) {
    SparkConf conf =
        new SparkConf(false)
            .setMaster(master)
            .setAppName("test")
            .set("spark.ui.enabled", "false")
            .set("spark.master.rest.enabled", "false")
            .set("spark.log.level", "ERROR")
            .set("spark.executor.memory", "512m")
            .set("spark.executor.extraClassPath", System.getProperty("java.class.path"))
            .set(
                "spark.executor.extraJavaOptions",
                "-XX:TieredStopAtLevel=1 '-Dtests.native="
                    + System.getProperty("tests.native")
                    + "'");
    Stream.of(settings).map(it -> it.split("=", 2)).forEach(it -> conf.set(it[0], it[1]));
    return new JavaSparkContext(conf);
  }

  static List<Integer> upTo(int count) {
    return IntStream.range(0, count).boxed().toList();
  }
}
