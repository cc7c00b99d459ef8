package cudajvm;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import cudajvm.testing.Linkage;
import java.io.InputStream;
import java.io.ObjectInputStream;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Each release's own jars wrote the files under releases/, which never change. */
class ReleaseTest {
  private static InputStream open(String release, String file) {
    return ReleaseTest.class.getResourceAsStream("/releases/" + release + "/" + file);
  }

  @ParameterizedTest
  @ValueSource(strings = "0.1.0")
  void nothingThatAProgramCouldLinkToIsLost(String release) throws Exception {
    Set<String> now = Linkage.facts();
    try (InputStream record = open(release, "linkage.txt")) {
      List<String> then =
          new String(record.readAllBytes(), StandardCharsets.UTF_8).lines().toList();
      assertTrue(then.size() > 1000, "the record is whole");
      assertEquals(List.of(), then.stream().filter(fact -> !now.contains(fact)).toList(), "lost");
    }
  }

  /** The file holds triples: an image, the name of its kind, and its bytes. */
  @ParameterizedTest
  @ValueSource(strings = "0.1.0")
  void serializedImagesOpenWhole(String release) throws Exception {
    try (ObjectInputStream stream = new ObjectInputStream(open(release, "images.ser"))) {
      for (int left = 5; left > 0; left--) {
        CudaImage image = (CudaImage) stream.readObject();
        assertEquals(stream.readObject(), image.getKind().name());
        assertArrayEquals((byte[]) stream.readObject(), image.toByteArray());
      }
    }
  }
}
