package cudajvm.graph;

import java.util.Collection;
import java.util.List;

/** Writes nodes in Graphviz's language. */
final class Dot {
  private final StringBuilder text = new StringBuilder();

  private Dot() {}

  static String of(Collection<CudaNode<?>> nodes) {
    Dot dot = new Dot();
    dot.line(0, "digraph {");
    dot.line(1, "node [shape=box]");
    dot.write(nodes, "n", 1);
    dot.line(0, "}");
    return dot.text.toString();
  }

  /** A child's nodes have numbers of their own, so each name begins with its parent's. */
  private void write(Collection<CudaNode<?>> nodes, String prefix, int depth) {
    for (CudaNode<?> node : nodes) {
      String name = prefix + node.number;
      line(depth, name + " [label=" + quoted(node.number + ": " + node.getOperation()) + "]");
      if (!node.footprint.inside().nodes().isEmpty()) {
        box(name, 0, "child", node.footprint.inside().nodes(), depth);
      }
      List<CudaGraphBody> bodies = node.bodies();
      for (int i = 0; i < bodies.size(); i++) {
        box(name, i, "body " + i, bodies.get(i).nodes, depth);
      }
    }
    for (CudaNode<?> node : nodes) {
      node.dependencies.forEach(
          from -> line(depth, prefix + from.number + " -> " + prefix + node.number));
    }
  }

  private void box(
      String parent, int index, String label, Collection<CudaNode<?>> nodes, int depth) {
    String prefix = parent + "_" + index + "_";
    line(depth, "subgraph cluster_" + prefix + " {");
    line(depth + 1, "label=" + quoted(label));
    write(nodes, prefix, depth + 1);
    line(depth, "}");
    for (CudaNode<?> node : nodes) {
      if (node.dependencies.isEmpty()) {
        line(depth, parent + " -> " + prefix + node.number + " [style=dashed]");
      }
    }
  }

  /** Graphviz reads escapes and HTML entities inside quotes. */
  static String quoted(String label) {
    return '"'
        + label
            .replace("\\", "\\\\")
            .replace("\"", "\\\"")
            .replace("&", "&amp;")
            .replace("\n", "\\n")
        + '"';
  }

  private void line(int depth, String line) {
    text.append("  ".repeat(depth)).append(line).append('\n');
  }
}
