package cudajvm.testing;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import org.junit.jupiter.api.Tag;

/** Needs a driver but no kernel's result, so it runs on the stand-in and on a real GPU. */
@Retention(RetentionPolicy.RUNTIME)
@Tag("gpu")
@Tag("stand-in")
public @interface OnBoth {}
