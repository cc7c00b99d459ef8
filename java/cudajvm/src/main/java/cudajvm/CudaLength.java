package cudajvm;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Gives an array in a record its fixed length: {@code @CudaLength({3, 4}) float[][] m} is {@code
 * float m[3][4]}.
 *
 * @since 0.2.0
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.RECORD_COMPONENT)
public @interface CudaLength {
  /** The number of elements, for each dimension. */
  int[] value();
}
