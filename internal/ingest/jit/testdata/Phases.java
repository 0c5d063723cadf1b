import java.net.*;
import java.util.function.IntUnaryOperator;

/** Runs one class after another, and unloads each, so that their code takes the same addresses. */
public class Phases {
    public static class Early implements IntUnaryOperator {
        public int applyAsInt(int x) {
            for (int i = 0; i < 1000; i++) x = (x * 31 + i) % 1000003;
            return x;
        }
    }

    public static class Late implements IntUnaryOperator {
        public int applyAsInt(int x) {
            for (int i = 0; i < 1000; i++) x = (x ^ i) * 17 / 3 % 999983 + (x >> 3) % 7;
            return x;
        }
    }

    static void run(String name) throws Exception {
        URL[] path = {Phases.class.getProtectionDomain().getCodeSource().getLocation()};
        var work = (IntUnaryOperator) new URLClassLoader(path, null).loadClass("Phases$" + name).getConstructor().newInstance();
        Thread thread = new Thread(() -> {
            int x = 0;
            for (int i = 0; i < 60000; i++) x = work.applyAsInt(x);
        }, name);
        thread.start();
        thread.join();
    }

    public static void main(String[] args) throws Exception {
        run("Early");
        for (int i = 0; i < 5; i++) {
            System.gc();
            Thread.sleep(100);
        }
        run("Late");
    }
}
