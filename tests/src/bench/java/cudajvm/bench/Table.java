package cudajvm.bench;

import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Prints Markdown tables. */
final class Table {
  private Table() {}

  static void header(String... titles) {
    System.out.println();
    row((Object[]) titles);
    System.out.println("|" + "---|".repeat(titles.length));
  }

  /** A number gets three digits, or all before its point. */
  static void row(Object... cells) {
    System.out.println(
        Stream.of(cells).map(Table::text).collect(Collectors.joining(" | ", "| ", " |")));
  }

  private static String text(Object cell) {
    if (cell instanceof Double number) {
      return String.format(
          Locale.ROOT, number < 10 ? "%.2f" : number < 100 ? "%.1f" : "%.0f", number);
    }
    return cell.toString();
  }

  /** For ratios whose margin is a few hundredths. */
  static String precise(double ratio) {
    return String.format(Locale.ROOT, "%.3f", ratio);
  }

  static String size(long bytes) {
    return bytes < 1 << 20 ? (bytes >> 10) + " KiB" : (bytes >> 20) + " MiB";
  }
}
