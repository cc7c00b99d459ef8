package cudajvm.compile;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** The words of the user's files, outside comments and strings, and under any condition. */
final class Mentions {
  private static final Set<String> CONDITIONS =
      Set.of("if", "elif", "ifdef", "ifndef", "elifdef", "elifndef");

  final Set<String> words = new HashSet<>();

  /** By the name of each macro, the words behind it in all its definitions. */
  final Map<String, List<String>> macros = new HashMap<>();

  /**
   * The words that the files use as the name of a variable, a field or a kernel. A macro must not
   * replace them.
   */
  final Set<String> ownNames = new HashSet<>();

  private final Set<String> inConditions = new HashSet<>();

  Mentions(Collection<String> texts) {
    texts.forEach(this::scan);
  }

  private void scan(String text) {
    List<String> body = new ArrayList<>();
    String last = "";
    String beforeLast = "";
    for (Tokens token = new Tokens(text); token.nextCode(); ) {
      boolean isWord = token.kind() == Tokens.Kind.WORD;
      String word = token.text();
      // That covers "using std::pow;" too.
      if (!(token.is('(') || beforeLast.equals(":")) || beforeLast.equals("void")) {
        ownNames.add(last);
      }
      if (isWord) {
        words.add(word);
        if (CONDITIONS.contains(token.directive())) {
          inConditions.add(word);
        } else if (token.directive().equals("define") && last.equals("define")) {
          body = macros.computeIfAbsent(word, unused -> new ArrayList<>());
        } else if (token.directive().equals("define") && !last.equals("#")) {
          body.add(word);
        }
      }
      beforeLast = last;
      last = word;
    }
  }

  /** What the preprocessor's conditions may ask for, also through the user's macros. */
  Set<String> tested() {
    Set<String> tested = new TreeSet<>();
    for (Deque<String> left = new ArrayDeque<>(inConditions); !left.isEmpty(); ) {
      String name = left.remove();
      if (tested.add(name)) {
        left.addAll(macros.getOrDefault(name, List.of()));
      }
    }
    return tested;
  }
}
