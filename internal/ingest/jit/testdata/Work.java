public class Work {
    static int mix(int x) {
        for (int i = 0; i < 1000; i++) {
            x = (x * 31 + i) % 1000003;
        }
        return x;
    }

    public static void main(String[] args) throws InterruptedException {
        Thread worker = new Thread(() -> {
            int x = 0;
            for (int i = 0; i < 100000; i++) {
                x = mix(x);
            }
            System.out.println(x);
        });
        worker.start();
        worker.join();
    }
}
