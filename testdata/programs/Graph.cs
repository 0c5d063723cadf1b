// A program whose call graph is known (see graph.txt). It spends its time in frameless leaves, in the
// runtime's helpers, and in a loop that on-stack replacement takes over. Its methods are in lower
// case, as in the other languages.
//
// usage: Graph CPU_SECONDS
using System;
using System.Runtime.CompilerServices;

class Graph {
  const MethodImplOptions Apart = MethodImplOptions.NoInlining;
  static int[] latest;

  [MethodImpl(Apart)]
  static int mix(int x) => (x ^ x >> 15) * 40503 & 0xfffffff;

  [MethodImpl(Apart)]
  static int rotate(int x) => (x << 7 | x >> 21) & 0xfffffff;

  [MethodImpl(Apart)]
  static int clamp(int x) => x > 1000 ? x & 511 : x;

  [MethodImpl(Apart)]
  static int square(int x) => x * x;

  [MethodImpl(Apart)]
  static int area(int x) => (x & 1) == 1 ? x : square(x) + square(x + 1);

  [MethodImpl(Apart)]
  static int checksums(int x) {
    for (int i = 0; i < 400; i++) x = rotate(mix(x + i));
    return x;
  }

  [MethodImpl(Apart)]
  static int geometry(int x) {
    for (int i = 0; i < 300; i++) x += area(clamp(x + i));
    return x & 0xfffffff;
  }

  [MethodImpl(Apart)]
  static int descend(int x, int depth) => depth == 0 ? mix(x) + 1 : descend(x, depth - 1) + descend(x + 1, depth - 1) & 0xfffffff;

  [MethodImpl(Apart)]
  static int build(int x) {
    latest = new int[1 + x % 64];
    Array.Fill(latest, x);
    return latest.Length;
  }

  [MethodImpl(Apart)]
  static int label(int x) => $"item {x}".GetHashCode() & 0xff;

  [MethodImpl(Apart)]
  static int records(int x) {
    for (int i = 0; i < 20; i++) x += build(x) + label(clamp(x));
    return x;
  }

  [MethodImpl(Apart)]
  static int run(double seconds) {
    int x = 1;
    var start = Environment.CpuUsage.TotalTime;
    while ((Environment.CpuUsage.TotalTime - start).TotalSeconds < seconds) {
      for (int i = 0; i < 200; i++) x = checksums(x) + geometry(x) + records(x) + descend(x, 7) & 0xfffffff;
    }
    return x;
  }

  static void Main(string[] arguments) => Console.WriteLine(run(double.Parse(arguments[0])));
}
