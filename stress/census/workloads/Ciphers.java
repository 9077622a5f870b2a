package census;

import static census.Census.add;

import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.security.spec.AlgorithmParameterSpec;
import java.util.zip.Checksum;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.SecretKeySpec;

/** The stubs for checksums, digests and ciphers. What a JDK lacks is left out. */
final class Ciphers {
    private static final byte[] INPUT = new byte[512], OUTPUT = new byte[2 * INPUT.length];

    private Ciphers() {}

    static void addAll() throws GeneralSecurityException, ReflectiveOperationException {
        for (String name : new String[] {"CRC32", "CRC32C", "Adler32"}) addChecksum(name);
        for (String name : new String[] {"MD5", "SHA-1", "SHA-256", "SHA-512", "SHA3-256"}) addDigest(name);
        for (int mode : new int[] {Cipher.ENCRYPT_MODE, Cipher.DECRYPT_MODE}) {
            addCipher("AES/ECB/NoPadding", mode, null);
            addCipher("AES/CBC/NoPadding", mode, new IvParameterSpec(new byte[16]));
        }
        addCipher("AES/CTR/NoPadding", Cipher.ENCRYPT_MODE, new IvParameterSpec(new byte[16]));
        addCipher("AES/GCM/NoPadding", Cipher.ENCRYPT_MODE, new GCMParameterSpec(128, new byte[12]));
        addCipher("ChaCha20-Poly1305", Cipher.ENCRYPT_MODE, new IvParameterSpec(new byte[12]));
    }

    private static void addChecksum(String name) throws ReflectiveOperationException {
        Checksum checksum;
        try {
            checksum = (Checksum) Class.forName("java.util.zip." + name).getConstructor().newInstance();
        } catch (ClassNotFoundException lacking) {
            return;
        }
        add("ciphers." + name, () -> {
            checksum.update(INPUT, 0, INPUT.length);
            checksum.update(1);
        });
    }

    private static void addDigest(String name) {
        MessageDigest digest;
        try {
            digest = MessageDigest.getInstance(name);
        } catch (NoSuchAlgorithmException lacking) {
            return;
        }
        add("ciphers." + name, () -> Census.kept = digest.digest(INPUT));
    }

    private static void addCipher(String name, int mode, AlgorithmParameterSpec parameters)
            throws GeneralSecurityException {
        Cipher cipher;
        try {
            cipher = Cipher.getInstance(name);
        } catch (NoSuchAlgorithmException lacking) {
            return;
        }
        cipher.init(mode, new SecretKeySpec(new byte[32], name.split("[/-]")[0]), parameters);
        String direction = mode == Cipher.ENCRYPT_MODE ? ".encrypt" : ".decrypt";
        add("ciphers." + name.replace("/NoPadding", "").replace('/', '-') + direction,
                () -> Census.sink += cipher.update(INPUT, 0, INPUT.length, OUTPUT));
    }
}
