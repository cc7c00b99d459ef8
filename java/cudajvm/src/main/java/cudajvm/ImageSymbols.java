package cudajvm;

import cudajvm.internal.jni.ImageAnnotation;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;

/** The kernels and variables of an image, from its annotations. */
final class ImageSymbols {
  /** By topic and symbol. Of a fatbin's entries the first counts. */
  private final Map<Integer, Map<String, String>> texts = new HashMap<>();

  ImageSymbols(ImageAnnotation[] annotations) {
    for (ImageAnnotation it : annotations) {
      about(it.topic()).putIfAbsent(it.symbol(), it.text());
    }
  }

  private Map<String, String> about(int topic) {
    return texts.computeIfAbsent(topic, unused -> new HashMap<>());
  }

  private String text(int topic, String symbol) {
    return about(topic).getOrDefault(symbol, "");
  }

  SortedMap<String, CudaSignature> signatures() {
    return describe(
        Stream.of(ImageAnnotation.REGISTERS, ImageAnnotation.PTX_PARAMETERS)
            .flatMap(topic -> about(topic).keySet().stream()),
        this::signature);
  }

  private Optional<CudaSignature> signature(String symbol) {
    Optional<List<CudaSignature.Parameter>> fromPtx =
        SignatureText.parameters(text(ImageAnnotation.PTX_PARAMETERS, symbol));
    Optional<CudaSignature> mangled =
        Demangler.signature(symbol, fromPtx.map(ParameterSizes::of).orElse(null));
    Optional<List<CudaSignature.Parameter>> parameters =
        SignatureText.parameters(text(ImageAnnotation.SIGNATURE, symbol))
            .or(() -> mangled.map(CudaSignature::getParameters))
            .or(() -> fromPtx);
    return parameters.map(
        it -> new CudaSignature(mangled.map(CudaSignature::getName).orElse(symbol), it));
  }

  SortedMap<String, CudaType> globalTypes() {
    return describe(
        about(ImageAnnotation.VARIABLE_SIZE).keySet().stream(),
        symbol -> SignatureText.variable(text(ImageAnnotation.SIGNATURE, symbol)));
  }

  private static <T> SortedMap<String, T> describe(
      Stream<String> symbols, Function<String, Optional<T>> description) {
    SortedMap<String, T> found = new TreeMap<>();
    symbols
        .toList()
        .forEach(symbol -> description.apply(symbol).ifPresent(it -> found.put(symbol, it)));
    return Collections.unmodifiableSortedMap(found);
  }
}
