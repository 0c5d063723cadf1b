namespace shapes {
template <typename T> struct Box {
  T side;
  T area() const { return side * side; }
  T volume() const { return area() * side; }
};
int measure(int count);
// Both units compile this one, and the linker keeps one copy.
__attribute__((noinline)) inline int wrap(int n) { return Box<int>{n}.volume() % 1009; }
}
