package cudajvm.gradle;

import java.io.File;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Follows includes out of the folders that Gradle watches, as {@code "../../shared.h"} leads.
 * Gradle needs these files before the compiler has run. Finding too many does no harm.
 */
final class Headers {
  private static final Pattern INCLUDE =
      Pattern.compile("include\\b[^\"<\\n]{0,200}[\"<]([^\">\\n]{1,4096})[\">]");

  private Headers() {}

  /**
   * The texts of the headers outside these folders that the sources may include, in a fixed order.
   */
  static List<String> outside(Collection<File> folders, Collection<File> sources)
      throws IOException {
    List<Path> watched = new ArrayList<>();
    for (File folder : folders) {
      watched.add(folder.getCanonicalFile().toPath());
    }
    List<String> texts = new ArrayList<>();
    Set<File> seen = new HashSet<>();
    Deque<File> unread = new ArrayDeque<>(sources);
    while (!unread.isEmpty()) {
      File file = unread.remove();
      File real = file.getCanonicalFile();
      if (!real.isFile() || !seen.add(real)) {
        continue;
      }
      String text = Files.readString(real.toPath(), StandardCharsets.ISO_8859_1);
      if (watched.stream().noneMatch(real.toPath()::startsWith)) {
        texts.add(text);
      }
      for (Matcher directive = INCLUDE.matcher(text); directive.find(); ) {
        String name =
            new String(
                    directive.group(1).getBytes(StandardCharsets.ISO_8859_1),
                    StandardCharsets.UTF_8)
                .replace("\0", "");
        unread.add(
            new File(name).isAbsolute() ? new File(name) : new File(file.getParentFile(), name));
        folders.forEach(folder -> unread.add(new File(folder, name)));
      }
    }
    return texts;
  }
}
