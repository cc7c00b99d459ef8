package sample

import cudajvm.CudaFloats
import cudajvm.spark.{CudaBatches, CudaTask}
import cudajvm.testing.FakeDriver
import org.apache.spark.api.java.JavaSparkContext

/** Its jar is on no executor's class path, so Spark must ship it. */
object ScalaJob {
  /** For each batch, its sum and the kernel that made it. */
  def run(spark: JavaSparkContext, factor: Float): java.util.List[String] = {
    val body: CudaBatches.Body[CudaFloats, String] = (task: CudaTask, batch: CudaFloats) => {
      val sum = task.getCompute.stream(batch).map(x => factor * x).filter(x => x > 2).sum()
      java.util.Collections.singletonList(s"$sum ${FakeDriver.lastLaunch()}")
    }
    val numbers = spark.sc.parallelize((0 until 8).map(i => java.lang.Float.valueOf(i.toFloat)), 2)
    numbers.toJavaRDD().mapPartitions(CudaBatches.ofFloats(4).map(body)).collect()
  }
}
