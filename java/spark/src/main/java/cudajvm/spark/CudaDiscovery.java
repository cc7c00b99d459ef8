package cudajvm.spark;

import java.util.Optional;
import org.apache.spark.SparkConf;
import org.apache.spark.api.resource.ResourceDiscoveryPlugin;
import org.apache.spark.resource.ResourceInformation;
import org.apache.spark.resource.ResourceRequest;

/**
 * Tells Spark of a machine's GPUs, in place of a discovery script. Name it in {@code
 * spark.resources.discoveryPlugin}. Its addresses are UUIDs, so they stay right under {@code
 * CUDA_VISIBLE_DEVICES}.
 *
 * @since 0.2.0
 */
public final class CudaDiscovery implements ResourceDiscoveryPlugin {
  static final String RESOURCE = "gpu";
  static final String SETTING = "spark.resources.discoveryPlugin=cudajvm.spark.CudaDiscovery";

  /** For Spark to call. */
  public CudaDiscovery() {}

  /**
   * The GPUs that this process can see, or nothing if another resource is asked for.
   *
   * @throws IllegalStateException if there is no GPU, with the reason
   */
  @Override
  public Optional<ResourceInformation> discoverResource(ResourceRequest request, SparkConf conf) {
    if (!request.id().resourceName().equals(RESOURCE)) {
      return Optional.empty();
    }
    String[] addresses =
        Addresses.visible().stream().map(Addresses.Gpu::address).toArray(String[]::new);
    return Optional.of(new ResourceInformation(RESOURCE, addresses));
  }
}
