package cudajvm.compute.internal.translate;

import static cudajvm.compute.internal.ptx.Kind.INT;
import static cudajvm.compute.internal.ptx.Kind.LONG;
import static cudajvm.compute.internal.ptx.Kind.PREDICATE;
import static org.objectweb.asm.Opcodes.IADD;
import static org.objectweb.asm.Opcodes.IAND;

import cudajvm.compute.internal.ptx.Routine;
import cudajvm.internal.runtime.FailureTable;
import java.util.ArrayList;
import java.util.List;

/**
 * Writes the code by which a thread that has failed fills a slot of the {@link FailureTable}, and
 * ends. Its parameters are the table's entries and records, and the record's longs from the key to
 * the thread.
 */
final class Report {
  /** So many slots are tried before the spare one. */
  private static final int TRIES = 8;

  // Offsets in an entry, in bytes. The key comes first.
  private static final int LOWEST = 8;
  private static final int LOCK = 16;

  private final Translation translation;
  private final Routine routine;
  private final Arithmetic arithmetic;

  Report(Translation translation) {
    this.translation = translation;
    routine = translation.routine;
    arithmetic = translation.arithmetic;
  }

  void write(Scalar position, List<Scalar> details) {
    Scalar entries = translation.inputs.anyParameter(LONG);
    Scalar records = translation.inputs.anyParameter(LONG);
    List<Scalar> fields = new ArrayList<>();
    for (int i = FailureTable.KEY; i <= FailureTable.THREAD; i++) {
      fields.add(translation.inputs.anyParameter(LONG));
    }
    Scalar ownKey = fields.get(0);
    Scalar tried = translation.compute(INT, "mov.b32", 0);
    String again = routine.newLabel();
    routine.label(again);
    Scalar takesSpare = arithmetic.compare(Arithmetic.Relation.EQ, tried, Scalar.of(TRIES));
    Scalar key = arithmetic.select(takesSpare, Scalar.ofLong(FailureTable.SPARE_KEY), ownKey);
    Scalar next = arithmetic.apply(IADD, arithmetic.convert(ownKey, INT), tried);
    Scalar slot =
        arithmetic.select(
            takesSpare,
            Scalar.of(FailureTable.SLOTS),
            arithmetic.apply(IAND, next, Scalar.of(FailureTable.SLOTS - 1)));
    Scalar entry = addressOf(entries, slot, FailureTable.ENTRY_LENGTH);

    Scalar held = load(entry, 0);
    routine.emit("membar.gl");
    Scalar lowest = load(entry, LOWEST);
    Scalar isOwn = arithmetic.compare(Arithmetic.Relation.EQ, held, key);
    routine.emit("@" + both("le.s64", lowest, position, isOwn) + " ret");
    Scalar isTaken = both("ne.b64", held, 0, "!" + isOwn);
    routine.emit("@" + isTaken + " add.s32", tried, tried, 1);
    routine.emit("@" + isTaken + " bra", again);

    // The holder's work is predicated and inside the loop, since a warp's threads may run in step.
    Scalar wasLocked = translation.compute(INT, "atom.global.cas.b32", at(entry, LOCK), 0, 1);
    Scalar holds = arithmetic.compare(Arithmetic.Relation.EQ, wasLocked, Scalar.ZERO);
    routine.emit("membar.gl");
    Scalar writes =
        both("eq.b64", load(entry, LOWEST), lowest, both("eq.b64", load(entry, 0), held, holds));
    String ifWrites = "@" + writes + " ";
    routine.emit(ifWrites + "st.volatile.global.b64", at(entry, LOWEST), position);
    routine.emit(ifWrites + "membar.gl");
    routine.emit(ifWrites + "st.volatile.global.b64", at(entry, 0), key);
    fields.set(0, key);
    fields.add(position);
    fields.addAll(details);
    writeRecord(ifWrites, addressOf(records, slot, FailureTable.RECORD_LENGTH), fields);
    routine.emit(
        ifWrites + "st.volatile.global.b64", at(records, Long.BYTES * FailureTable.FLAG), 1);
    routine.emit("@" + holds + " st.volatile.global.b32", at(entry, LOCK), 0);
    routine.emit(ifWrites + "ret");
    routine.jump(again);
  }

  private void writeRecord(String guard, Scalar record, List<Scalar> fields) {
    Scalar version = translation.newScalar(LONG);
    String place = at(record, Long.BYTES * FailureTable.VERSION);
    routine.emit(guard + "ld.volatile.global.b64", version, place);
    increment(guard, version, place);
    for (int i = 0; i < fields.size(); i++) {
      routine.emit(
          guard + "st.volatile.global.b64",
          at(record, Long.BYTES * (FailureTable.KEY + i)),
          arithmetic.convert(fields.get(i), LONG));
    }
    routine.emit(guard + "membar.sys");
    increment(guard, version, place);
  }

  private void increment(String guard, Scalar version, String place) {
    routine.emit(guard + "add.s64", version, version, 1);
    routine.emit(guard + "st.volatile.global.b64", place, version);
    routine.emit(guard + "membar.sys");
  }

  private Scalar both(String comparison, Object left, Object right, Object condition) {
    return translation.compute(
        PREDICATE, "setp." + comparison.replace(".", ".and."), left, right, condition);
  }

  private Scalar addressOf(Scalar first, Scalar index, int longs) {
    return translation.compute(LONG, "mad.wide.s32", index, longs * Long.BYTES, first);
  }

  private Scalar load(Scalar address, int offset) {
    return translation.compute(LONG, "ld.volatile.global.b64", at(address, offset));
  }

  private static String at(Scalar address, int offset) {
    return "[" + address + "+" + offset + "]";
  }
}
