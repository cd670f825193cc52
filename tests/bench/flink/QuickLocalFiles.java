import org.apache.hadoop.fs.LocalFileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RawLocalFileSystem;
import org.apache.hadoop.fs.permission.FsPermission;

/**
 * Without its native library, Hadoop starts a chmod process for each file and folder it makes. It
 * also keeps a file of checksums beside each file.
 */
public final class QuickLocalFiles extends LocalFileSystem {
    public QuickLocalFiles() {
        super(
                new RawLocalFileSystem() {
                    @Override
                    public void setPermission(Path path, FsPermission permission) {}
                });
        setWriteChecksum(false);
        setVerifyChecksum(false);
    }
}
