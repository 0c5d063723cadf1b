@pragma('vm:prefer-inline')
int mix(List<String> words, int n) => words[n].codeUnitAt(n) * 31;

class Folder {
  @pragma('vm:never-inline')
  int fold(List<String> words) {
    return mix(words, words.length ~/ 2) % 1009;
  }
}

void main(List<String> words) => print(Folder().fold(words));
