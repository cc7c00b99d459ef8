package cudajvm.graph;

import java.util.List;
import java.util.Locale;

/** What a conditional node does: it runs its bodies as its {@link CudaCondition} says. */
public final class CudaConditional extends CudaOperation {
  /** How the condition chooses. */
  public enum Form {
    /** The body runs if it is not 0. */
    IF(0, 12_040),
    /** The first body runs if it is not 0, and otherwise the second. */
    IF_ELSE(0, 12_080),
    /** The body runs again and again while it is not 0. */
    WHILE(1, 12_040),
    /** The body with its number runs, if there is one. */
    SWITCH(2, 12_080);

    /** The CUgraphConditionalNodeType. */
    final int code;

    /** The first driver version that has it. */
    final int since;

    Form(int code, int since) {
      this.code = code;
      this.since = since;
    }

    String noun() {
      return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
  }

  private final Form form;
  private final CudaCondition condition;
  private final List<CudaGraphBody> bodies;

  CudaConditional(Form form, CudaCondition condition, List<CudaGraphBody> bodies) {
    super(Kind.CONDITIONAL);
    this.form = form;
    this.condition = condition;
    this.bodies = List.copyOf(bodies);
  }

  /** Whether this is an if, an if-else, a while or a switch. */
  public Form getForm() {
    return form;
  }

  /** The value that decides which body runs, and how often. */
  public CudaCondition getCondition() {
    return condition;
  }

  /** The first body, which for an if or a while is the only one. */
  public CudaGraphBody getBody() {
    return bodies.get(0);
  }

  /** All bodies. They are views of the graph, and begin empty. */
  public List<CudaGraphBody> getBodies() {
    return bodies;
  }

  @Override
  public String toString() {
    return form.noun();
  }
}
