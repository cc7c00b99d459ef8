package cudajvm.internal.jni;

/** What only the driver knows of a graph once its capture has ended. */
public record CapturedGraph(ForeignNode[] foreignNodes, GraphEdge[] edges) {}
