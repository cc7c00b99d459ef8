/** What {@code java -jar cudajvm.jar} runs. It is no API. */
@NullMarked
package cudajvm.cli;

import org.jspecify.annotations.NullMarked;
