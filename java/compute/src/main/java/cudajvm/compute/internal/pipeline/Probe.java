package cudajvm.compute.internal.pipeline;

import cudajvm.compute.CudaCompute;

/** Is translated only to learn the class of the elements, and never runs. */
record Probe(Stage stage) implements CudaCompute.Body {
  @Override
  public void run(int index) {
    Device.tell(stage.at(index, stage.fetch(index)));
  }
}
