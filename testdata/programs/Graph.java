// A program whose call graph is known (see graph.txt), as long as HotSpot does not inline. It spends
// its time in prologues, epilogues, the VM's stubs and the garbage collector.
//
// usage: Graph CPU_SECONDS
import java.lang.management.ManagementFactory;
import java.util.Arrays;

public class Graph {
  static int[] latest;

  static int mix(int x) { return (x ^ x >> 15) * 40503 & 0xfffffff; }

  static int rotate(int x) { return (x << 7 | x >> 21) & 0xfffffff; }

  static int clamp(int x) { return x > 1000 ? x & 511 : x; }

  static int square(int x) { return x * x; }

  static int area(int x) { return (x & 1) == 1 ? x : square(x) + square(x + 1); }

  static int checksums(int x) {
    for (int i = 0; i < 400; i++) x = rotate(mix(x + i));
    return x;
  }

  static int geometry(int x) {
    for (int i = 0; i < 300; i++) x += area(clamp(x + i));
    return x & 0xfffffff;
  }

  static int descend(int x, int depth) {
    if (depth == 0) return mix(x) + 1;
    return descend(x, depth - 1) + descend(x + 1, depth - 1) & 0xfffffff;
  }

  static int build(int x) {
    latest = new int[1 + x % 64];
    Arrays.fill(latest, x);
    return latest.length;
  }

  static int label(int x) { return Integer.toString(x).concat(" items").hashCode() & 0xff; }

  static int records(int x) {
    for (int i = 0; i < 20; i++) x += build(x) + label(clamp(x));
    return x;
  }

  static int run(double seconds) {
    var threads = ManagementFactory.getThreadMXBean();
    long start = threads.getCurrentThreadCpuTime();
    int x = 1;
    while (threads.getCurrentThreadCpuTime() - start < seconds * 1e9) {
      for (int i = 0; i < 200; i++) x = checksums(x) + geometry(x) + records(x) + descend(x, 7) & 0xfffffff;
    }
    return x;
  }

  public static void main(String[] arguments) { System.out.println(run(Double.parseDouble(arguments[0]))); }
}
