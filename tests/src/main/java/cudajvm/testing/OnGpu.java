package cudajvm.testing;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import org.junit.jupiter.api.Tag;

/** Runs on a real GPU only. A test with none of these annotations runs with no driver. */
@Retention(RetentionPolicy.RUNTIME)
@Tag("gpu")
public @interface OnGpu {}
